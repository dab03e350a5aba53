package urlkey

import "strings"

// IsRoute tells whether a fragment, with its #, is of the kind by which scripts tell pages apart: #/route or #!route.
func IsRoute[T string | []byte](fragment T) bool {
	return len(fragment) > 1 && fragment[0] == '#' && (fragment[1] == '/' || fragment[1] == '!')
}

// CutRoute gives a URL without its fragment, and the route that the fragment names, with its #. The route is "" if
// there is none, or if it is the root, which the URL alone names too. An anchor within a route is no part of it.
func CutRoute(url string) (document, route string) {
	document, _, _ = strings.Cut(url, "#")
	route = url[len(document):]
	if !IsRoute(route) {
		return document, ""
	}
	if anchor := strings.IndexByte(route[1:], '#'); anchor >= 0 {
		route = route[:1+anchor]
	}
	if route == "#/" || route == "#!" || route == "#!/" {
		return document, ""
	}
	return document, Escape(route, nil)
}
