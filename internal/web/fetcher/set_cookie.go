package fetcher

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxCookieAge is the longest life that browsers give a cookie.
const maxCookieAge = 400 * 24 * time.Hour

// parseSetCookie reads a Set-Cookie header as browsers do, where net/http would drop or change many names and values.
// Expires is measured against the server's clock. It gives nil for a line with no cookie.
func parseSetCookie(line string, serverTime time.Time) *http.Cookie {
	pair, attributes, _ := strings.Cut(line, ";")
	name, value, hasName := strings.Cut(pair, "=")
	if !hasName {
		name, value = "", pair
	}
	cookie := &http.Cookie{Name: trimBlanks(name), Value: trimBlanks(value), Raw: line}
	if cookie.Name == "" && (cookie.Value == "" || strings.Contains(cookie.Value, "=")) {
		return nil
	}
	for attribute := range strings.SplitSeq(attributes, ";") {
		name, value, _ := strings.Cut(attribute, "=")
		value = trimBlanks(value)
		switch strings.ToLower(trimBlanks(name)) {
		case "domain":
			cookie.Domain = value
		case "path":
			cookie.Path = value
		case "secure":
			cookie.Secure = true
		case "httponly":
			cookie.HttpOnly = true
		case "max-age":
			if seconds, err := strconv.ParseInt(value, 10, 64); err == nil && seconds > 0 {
				cookie.MaxAge = int(min(seconds, int64(maxCookieAge/time.Second)))
			} else if err == nil {
				cookie.MaxAge = -1
			}
		case "expires":
			if expires, ok := parseCookieDate(value); ok {
				cookie.Expires = time.Now().Add(expires.Sub(serverTime))
			}
		}
	}
	return cookie
}

var (
	dateToken  = regexp.MustCompile(`[0-9A-Za-z:]+`)
	timeOfDay  = regexp.MustCompile(`^(\d\d?):(\d\d?):(\d\d?)`)
	dateNumber = regexp.MustCompile(`^\d+`)
	months     = strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec")
)

// parseCookieDate takes the parts of a date in any order, by RFC 6265, 5.1.1.
func parseCookieDate(text string) (date time.Time, ok bool) {
	var clock []string
	day, month, year := 0, 0, 0
	for _, token := range dateToken.FindAllString(strings.ToLower(text), 16) {
		digits := dateNumber.FindString(token)
		number, _ := strconv.Atoi(digits)
		switch {
		case clock == nil && timeOfDay.MatchString(token):
			clock = timeOfDay.FindStringSubmatch(token)
		case day == 0 && digits != "" && len(digits) <= 2:
			day = number
		case month == 0 && digits == "":
			month = 1 + slices.Index(months, token[:min(len(token), 3)])
		case year == 0 && len(digits) == 2:
			year = 1970 + (number+30)%100
		case year == 0 && len(digits) == 4:
			year = number
		}
	}
	if clock == nil || day == 0 || month == 0 || year == 0 {
		return date, false
	}
	hour, _ := strconv.Atoi(clock[1])
	minute, _ := strconv.Atoi(clock[2])
	second, _ := strconv.Atoi(clock[3])
	date = time.Date(year, time.Month(month), day, hour, minute, second, 0, time.UTC)
	return date, date.Day() == day
}
