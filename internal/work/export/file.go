package export

import (
	"context"
	"io"
	"path/filepath"
)

// WriteFile replaces one file, on disk or at an s3:// URL. If anything fails, the old file stays as it was.
func WriteFile(ctx context.Context, location string, write func(io.Writer) error) error {
	folder, name := filepath.Split(location)
	out, err := openDestination(ctx, folder)
	if err != nil {
		return err
	}
	defer out.Close()
	return out.Replace(name, write)
}
