package browser

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// The headless shells come first: they take less than half the CPU of a whole browser.
var programNames = []string{
	"chromium-headless-shell", "chrome-headless-shell", "chromium", "chromium-browser",
	"google-chrome", "google-chrome-stable", "chrome", "microsoft-edge", "msedge",
}

// Find gives the path of the named browser or, for "", of the best one that is installed. It starts nothing.
func Find(program string) (string, error) {
	if program != "" {
		path, err := exec.LookPath(program)
		if err != nil {
			return "", fmt.Errorf("%w was found: render.browser names %s, which is not a program here", ErrUnavailable, program)
		}
		return filepath.Abs(path)
	}
	for _, names := range [][]string{programNames, systemPlaces()} {
		for _, name := range names {
			if path, err := exec.LookPath(name); err == nil {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("%w was found: %s", ErrUnavailable, installHint())
}

// systemPlaces are where browsers are installed without joining the PATH.
func systemPlaces() (paths []string) {
	switch runtime.GOOS {
	case "darwin":
		for _, name := range []string{"Chromium", "Google Chrome", "Microsoft Edge"} {
			paths = append(paths, "/Applications/"+name+".app/Contents/MacOS/"+name)
		}
	case "windows":
		for _, variable := range []string{"ProgramFiles", "ProgramFiles(x86)", "LocalAppData"} {
			if folder := os.Getenv(variable); folder != "" {
				paths = append(paths, folder+`\Google\Chrome\Application\chrome.exe`, folder+`\Microsoft\Edge\Application\msedge.exe`)
			}
		}
	default:
		paths = []string{"/opt/google/chrome/chrome", "/opt/microsoft/msedge/msedge", "/snap/bin/chromium"}
	}
	return paths
}

func installHint() string {
	if runtime.GOOS == "linux" {
		return "install Chromium (on Debian, apt install chromium-headless-shell)"
	}
	return "install Chrome, Chromium or Edge"
}
