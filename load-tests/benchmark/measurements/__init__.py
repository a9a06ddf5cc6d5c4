"""The workloads that have code of their own, apart from those in growth/."""
