package export

import (
	"os"

	"golang.org/x/sys/unix"
)

const canSyncFileSystem = true

func syncFileSystem(within *os.File) error {
	return os.NewSyscallError("syncfs", unix.Syncfs(int(within.Fd())))
}
