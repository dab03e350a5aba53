package export

import (
	"os"

	"golang.org/x/sys/unix"
)

func syncFileSystem(within *os.Root) error {
	top, err := within.Open(".")
	if err != nil {
		return err
	}
	defer top.Close()
	return os.NewSyscallError("syncfs", unix.Syncfs(int(top.Fd())))
}
