package storage

import (
	"errors"
	"os"
	"syscall"
)

// ProcessEnded tells whether a process is known to be gone, which it can be only on this machine.
func ProcessEnded(host string, pid int) bool {
	if here, _ := os.Hostname(); here != host || pid <= 0 {
		return false
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return true
	}
	defer func() { _ = process.Release() }()
	return errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}
