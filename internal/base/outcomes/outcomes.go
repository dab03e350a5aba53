// Package outcomes names the ways in which a fetch ends. The fetcher reports them, and rows store them.
package outcomes

// The outcomes of a fetch.
const (
	Success     = "success"
	NotModified = "notmodified"
	Retry       = "retry" // anything that is not conclusive, and no redirect
	Gone        = "gone"
	RedirTemp   = "redir_temp"
	RedirPerm   = "redir_perm"
	Denied      = "denied"
	Held        = "held" // an answer that would lose a page, from a site that seems to have lost most
)

// All lists the outcomes.
func All() []string {
	return []string{Success, NotModified, Retry, Gone, RedirTemp, RedirPerm, Denied, Held}
}
