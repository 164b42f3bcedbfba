"""Language models: the gateway, and the calls, batch files, local servers and weights behind it."""
