"""The store: its Zarr layout, its ledger of finished blocks, and writing, reading and verifying it."""
