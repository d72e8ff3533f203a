"""What a run gives its reader: the page of claims, and one report with everything in it."""
