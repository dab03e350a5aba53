package storage

import (
	"context"
	"fmt"
	"strings"
)

// At opens the tree at a location, and writes nothing.
func At(_ context.Context, location string) (FS, error) {
	if strings.Contains(location, "://") {
		return nil, fmt.Errorf("%s: a location must be a folder", location)
	}
	return Folder(location), nil
}
