"""Problems stated as probabilities of events.

The statements are sorted (`constraints`), and events that have a table of their own are peeled off (`peeling`). What
remains becomes algebra in unknown chances (`chance_systems`), which is split into linear pieces (`splitting`). If that
fixes the joint distribution, the events become ordinary variables (`event_tables`). If not, a question gets its exact
range (`open_problems`, `bounds`). Either way, `event_records` says what was done.

Most problems peel away to nothing, so the linear programs and polynomial algebra are imported only when needed.
"""
