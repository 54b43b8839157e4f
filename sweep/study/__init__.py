"""Study files: their settings, their scenarios, and messages for their mistakes."""
