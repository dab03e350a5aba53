package frontier

import (
	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/internal/base/selector"
	"github.com/crawlplan/crawlplan/internal/base/settings"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/web/login"
)

// reopenedColumns are the columns of an entry that IsReopened reads.
func reopenedColumns() []string { return []string{"status", "redirect", "last_attempt.code"} }

// IsReopened tells whether the plan has removed what kept the crawl from a URL, which is then due at once:
// robots.txt is now ignored, or the host has gained a login, or the URL no longer counts as its logout.
func IsReopened(hosts settings.HostTable, entry *record.Entry) bool {
	if len(hosts) == 0 || entry.Status != outcomes.Denied && entry.Status != outcomes.RedirTemp {
		return false
	}
	host := hosts.For(entry.URL)
	switch {
	case entry.Status == outcomes.RedirTemp:
		return host.HasSession() && login.IsLoginURL(entry.Redirect) && entry.Last.Code != outcomes.CodeLoginRequired
	case entry.Last.Code == outcomes.CodeLogout:
		logout, err := selector.Regexp(host.Logout)
		return err == nil && !logout.MatchString(entry.URL)
	case entry.Last.Code == outcomes.CodeLoginPage:
		return false
	}
	return host.IgnoresRobots()
}
