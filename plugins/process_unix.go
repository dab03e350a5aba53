//go:build unix

package plugins

import (
	"os"
	"syscall"
)

// killGroup ends a plugin and what it started, such as the real program behind a wrapper script.
func killGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }

func terminateGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGTERM) }
