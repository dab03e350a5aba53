package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"time"

	"golang.org/x/time/rate"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/crawl"
)

// printRows prints each row that list emits as a JSON line. If url is set and no row came, it says so on standard error.
func printRows(url string, list func(emit func(any) error) error) error {
	out, printed := bufio.NewWriterSize(os.Stdout, 64<<10), false
	err := list(func(row any) error {
		printed = true
		return text.WriteJSON(out, row)
	})
	if err == nil && url != "" && !printed {
		fmt.Fprintf(os.Stderr, "no row has the URL %s; crawlplan why explains that\n", text.Escape(url))
	}
	if err != nil && printed {
		err = crawl.UnrepeatableError{Cause: err}
	}
	return cmp.Or(err, out.Flush())
}

// slowProgress returns a function that prints a line of progress every few seconds, and none for quick work.
func slowProgress() func(format string, args ...any) {
	now := &rate.Sometimes{Interval: 3 * time.Second}
	now.Do(func() {})
	return func(format string, args ...any) {
		now.Do(func() { fmt.Fprintf(os.Stderr, format+"\n", args...) })
	}
}
