"""What message brokers share: tools that publish or receive, their topics, and batches."""
