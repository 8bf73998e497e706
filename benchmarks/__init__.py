"""Speed and accuracy measurements that users can repeat."""
