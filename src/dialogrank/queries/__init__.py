"""Questions over an output folder. Each module imports only what it needs, since start-up is most of a query."""
