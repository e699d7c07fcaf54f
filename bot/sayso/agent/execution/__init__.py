"""Running a tool's code, outside any transaction.

executor   runs or previews one call, within its time limit
results    redacts what it returned, and saves the bulk
"""
