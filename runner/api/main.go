package api

import (
	"os"

	"github.com/crawlplan/crawlplan/internal/app/cli"
)

// Main is the crawlplan command, with steps of one's own beside the built-in ones. It reads os.Args, and exits.
func Main(own ...Step) {
	os.Exit(cli.Execute(os.Args[1:], definitions(own)))
}
