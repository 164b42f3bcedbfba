"""People's decisions as a build reads them: which questions each reaches, and which one holds."""
