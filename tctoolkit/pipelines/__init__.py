"""The computations behind the commands. They draw no report."""
