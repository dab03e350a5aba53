//go:build !linux

package export

import "os"

const canSyncFileSystem = false

func syncFileSystem(*os.File) error { return nil }
