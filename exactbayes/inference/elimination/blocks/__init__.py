"""Parts of a network that are solved whole, before any formula is built: normal variables, and Dirichlet vectors."""
