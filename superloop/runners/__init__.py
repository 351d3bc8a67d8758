"""Gets the results of single tests out of a check, with no change to its command.

pytest and the Node.js runners are asked for a report through variables. The rest are read from their text.
"""
