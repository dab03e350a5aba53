// Command release builds the archives of a release, and their checksums, in dist/. From the repository's root:
//
//	go run ./internal/dev/release VERSION [OS/ARCH...]
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: go run ./internal/dev/release VERSION [OS/ARCH...]")
	}
	version, platforms := os.Args[1], os.Args[2:]
	if len(platforms) == 0 {
		platforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}
	}
	var sums []byte
	for _, platform := range platforms {
		name, archive, err := build(version, platform)
		if err == nil {
			sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
			err = errors.Join(save(name, archive), save("SHA256SUMS", sums))
		}
		if err != nil {
			log.Fatalf("%s: %v", platform, err)
		}
		fmt.Println(filepath.Join("dist", name))
	}
}

func save(name string, content []byte) error {
	return errors.Join(os.MkdirAll("dist", 0o755), os.WriteFile(filepath.Join("dist", name), content, 0o644))
}

// build gives an archive of the binary and the manual.
func build(version, platform string) (name string, archive []byte, err error) {
	folder, err := os.MkdirTemp("", "crawlplan-release-")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(folder)
	system, processor, _ := strings.Cut(platform, "/")
	compile := exec.Command("go", "build", "-trimpath", "-ldflags", "-s -w -X github.com/crawlplan/crawlplan/internal/app/cli.release="+version, "-o", folder, "./cmd/crawlplan")
	compile.Env, compile.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor), os.Stderr
	if err := errors.Join(compile.Run(), copyManual(folder)); err != nil {
		return "", nil, err
	}
	pack, extension := tarball, "tar.gz"
	if system == "windows" {
		pack, extension = zipFile, "zip"
	}
	var packed bytes.Buffer
	err = pack(&packed, os.DirFS(folder))
	return fmt.Sprintf("crawlplan_%s_%s_%s.%s", version, system, processor, extension), packed.Bytes(), err
}

func copyManual(folder string) error {
	readme, err := os.ReadFile("README.md")
	return errors.Join(err, os.WriteFile(filepath.Join(folder, "README.md"), readme, 0o644), os.CopyFS(filepath.Join(folder, "docs"), os.DirFS("docs")))
}

func tarball(out io.Writer, files fs.FS) error {
	compressed := gzip.NewWriter(out)
	archive := tar.NewWriter(compressed)
	return errors.Join(archive.AddFS(files), archive.Close(), compressed.Close())
}

func zipFile(out io.Writer, files fs.FS) error {
	archive := zip.NewWriter(out)
	return errors.Join(archive.AddFS(files), archive.Close())
}
