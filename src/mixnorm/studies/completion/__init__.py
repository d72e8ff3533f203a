"""Real tables with hidden cells: `recover` against its baseline and the usual imputers."""
