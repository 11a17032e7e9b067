"""Where the ledger, handles and shared limits are kept."""
