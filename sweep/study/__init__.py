"""Study files are read and checked here, with no numerical library, so mistakes show at once.

`load.load` turns a file into a `study.Study`, which has one `settings.Settings` for each scenario.
"""
