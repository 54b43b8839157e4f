"""Running a study: plans, tasks, clusters and progress."""
