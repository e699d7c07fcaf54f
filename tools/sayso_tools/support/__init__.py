"""Small pieces that several sources of tools share.

calling, tether             other people's code, and child processes, kept in bounds
side_loop, threads          where that code runs
events                      waiting for one, up to a limit
fingerprints                whether a tool is still the one that was approved
config, durations, timing   values as people write them
amounts                     a number as people type it
hosts                       whether a host is this machine
words                       names, counts and lists, as people would write them
encodings, spreadsheets     text in files and in cells
"""
