"""Many mixed calls, with faults and cancellations, while watching what the process holds."""
