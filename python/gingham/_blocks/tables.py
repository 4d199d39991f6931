from gingham._blocks.data.inputs import as_table as as_table
