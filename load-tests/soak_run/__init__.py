"""The soak: mixed, verified traffic through one gatehouse while things break around it."""

from support import waiting

# Set before the clients and servers of the tests read it. A minute of silence is a hang on any machine.
waiting.TIMEOUT = 60.0
