//go:build !linux

package export

import "os"

// syncFileSystem is nil, since only Linux has such a call.
var syncFileSystem func(*os.Root) error
