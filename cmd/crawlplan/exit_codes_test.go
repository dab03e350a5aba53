package main

// The exit codes that the manual promises.
const (
	exitProblems    = 1
	exitUsage       = 2
	exitFailed      = 3
	exitHeld        = 4
	exitInterrupted = 130
)
