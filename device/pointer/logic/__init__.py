"""The pointer as a state machine. It has no clock but the samples' times, and touches nothing."""
