package outcomes

import (
	"slices"
	"strings"
	"testing"

	"github.com/crawlplan/crawlplan/internal/dev/assert"
)

var (
	lossCodes     = []string{CodeNotFound, CodeRobotsRule, CodeNoIndex, CodeEmpty, CodeDeadEnd, CodePlaceholder}
	siteWideCodes = []string{CodePutOff, CodeRobotsUnreachable}
	otherCodes    = []string{
		CodeReplaced, CodeSetsCookie, CodeStatus, CodeTimeout, CodeConnection, CodeDNS, CodeCertificate, CodeProxy, CodePrivateAddress,
		CodeBadURL, CodeBadAnswer, CodeCutOff, CodeTooLarge, CodeRedirectLoop,
	}
)

// Stored rows and users' where expressions hold these words.
func TestTheSpellingsNeverChange(t *testing.T) {
	assert.Equal(t, strings.Fields("success notmodified retry gone redir_temp redir_perm denied held"), All())
	assert.Equal(t, strings.Fields(`not_found robots_rule noindex empty dead_end placeholder put_off robots_unreachable replaced sets_cookie
		http_status timeout connection dns certificate proxy private_address bad_url bad_answer cut_off too_large redirect_loop`),
		slices.Concat(lossCodes, siteWideCodes, otherCodes))
}

func TestOnlyLossesAreDescribedAndOnlyUnaskedURLsAreSiteWide(t *testing.T) {
	for _, code := range slices.Concat(lossCodes, siteWideCodes, otherCodes, []string{""}) {
		assert.Equal(t, []any{code, slices.Contains(lossCodes, code), slices.Contains(siteWideCodes, code)}, []any{code, DescribeLoss(code) != "", IsSiteWide(code)})
	}
}
