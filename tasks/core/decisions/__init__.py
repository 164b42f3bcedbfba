"""People's decisions as a build reads them: which questions each applies to, and which one holds."""
