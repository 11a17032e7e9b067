"""What message brokers share: tools that publish or receive, batches, and lasting connections."""
