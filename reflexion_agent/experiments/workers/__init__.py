"""The processes in which agents run, on this machine or a cluster, and how the coordinator talks to them."""
