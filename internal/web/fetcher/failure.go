package fetcher

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/outcomes"
	"github.com/crawlplan/crawlplan/schema"
)

// localError is a fault of this machine, which says nothing about a site and so ends the fetch.
type localError struct{ error }

func (e localError) Unwrap() error { return e.error }

// failed notes why an exchange broke off. It gives the error back only if this machine is at fault.
func (a *attempt) failed(ctx context.Context, err error, timeout time.Duration) error {
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
		return fmt.Errorf("%w: lower the step's threads, or raise the limit on open files", err)
	}
	if errors.As(err, new(localError)) {
		return err
	}
	answered := a.Status != 0
	a.Outcome, a.broken, a.Truncated = outcomes.Retry, true, answered
	if ctx.Err() != nil || os.IsTimeout(err) && !errors.As(err, new(*net.DNSError)) {
		a.Reason, a.transient = fmt.Sprintf("timeout: no whole answer within http.timeout (%s)", schema.FormatDuration(timeout)), true
		a.Code, a.timedOut = outcomes.CodeTimeout, !answered
	} else {
		a.Code, a.Reason, a.transient = describe(err)
		a.hostAbsent = a.Code != outcomes.CodeProxy && isAbsence(err)
		if answered {
			a.Code, a.Reason = outcomes.CodeCutOff, "the body was cut off: "+a.Reason
		}
	}
	a.overloaded = a.transient && !answered
	return nil
}

// describe words an error without the ports, times and stream numbers that would differ from run to run, and tells
// whether it may pass.
func describe(err error) (code, reason string, passing bool) {
	if refused, ok := errors.AsType[refusal](err); ok {
		return outcomes.CodePrivateAddress, refused.Error(), false
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok && (operation.Op == "proxyconnect" || operation.Op == "socks connect") {
		_, reason, passing = describe(operation.Err)
		return outcomes.CodeProxy, "proxy: " + reason, passing
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		if lookup.IsNotFound {
			return outcomes.CodeDNS, "DNS: no such host", false
		}
		return outcomes.CodeDNS, "DNS: the look-up failed", true
	}
	if unverified, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return outcomes.CodeCertificate, "TLS: " + describeCertificate(unverified.Err), false
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return outcomes.CodeConnection, errno.Error(), true
	}
	// net/http gives the rest no types.
	switch text := err.Error(); {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), strings.Contains(text, "server closed"):
		return outcomes.CodeConnection, "the server closed the connection", true
	case strings.Contains(text, "headers exceeded"), strings.Contains(text, "header list larger"):
		return outcomes.CodeBadAnswer, errHeadTooLong.Error(), false
	case strings.Contains(text, "stream error"), strings.Contains(text, "GOAWAY"):
		return outcomes.CodeConnection, "HTTP/2: the server ended the stream", true
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return outcomes.CodeBadAnswer, fmt.Sprintf("%.200s", strings.ToValidUTF8(err.Error(), "?")), false
}

// isAbsence tells the failures that anyone would meet, wherever they asked from.
func isAbsence(err error) bool {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return lookup.IsNotFound
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok {
		return invalid.Reason == x509.Expired
	}
	return errors.Is(err, syscall.ECONNREFUSED) || errors.As(err, new(x509.HostnameError))
}

func describeCertificate(err error) string {
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "the certificate has expired or is not yet valid"
	}
	if errors.As(err, new(x509.UnknownAuthorityError)) {
		return "the certificate is from an unknown authority; name yours in http.ca_file"
	}
	if errors.As(err, new(x509.HostnameError)) {
		return "the certificate is for another host"
	}
	return "the certificate is not valid"
}

// refusal is the error for an address that the guard keeps closed.
type refusal struct{ address netip.Addr }

func (r refusal) Error() string {
	return fmt.Sprintf("%s is a private address, and not in http.allow_private", r.address)
}
