"""The default recogniser: image -> foreground -> silhouette -> edge descriptor -> match."""
