// Package access decides who may send events. No token is ever put in an error or a log.
package access

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/io/cloudevent"
)

var (
	errNoToken  = contract.Refuse(http.StatusUnauthorized, "credentials are required; send the header Authorization: Bearer with a token")
	errBadToken = contract.Refuse(http.StatusUnauthorized,
		"the token is not valid; send the configured one, or a service account's that was issued for REMESH_TOKEN_AUDIENCE")
)

// Review asks the cluster whose token this is. The user is empty if the token is not valid for the audience.
type Review func(ctx context.Context, token, audience string) (user string, err error)

// Guard checks senders' credentials.
type Guard struct {
	settings settings.Events
	reviews  *reviews
}

// NewGuard fails if the token file cannot be used, so that the fault shows at the start.
func NewGuard(s settings.Events, review Review) (*Guard, error) {
	if _, err := Token(s); err != nil {
		return nil, err
	}
	return &Guard{settings: s, reviews: newReviews(review, s.TokenAudience)}, nil
}

// Check returns nil if the Authorization header admits the sender, and else a refusal.
func (g *Guard) Check(ctx context.Context, authorization string) error {
	if !g.settings.HasCredentials() {
		return nil
	}
	scheme, presented, _ := strings.Cut(authorization, " ")
	presented = strings.TrimSpace(presented)
	if !strings.EqualFold(scheme, "Bearer") || presented == "" {
		return errNoToken
	}
	expected, unreadable := Token(g.settings)
	switch {
	case expected != "" && equal(presented, expected):
		return nil
	// Only what has the shape of a service account's token is worth a call to the cluster.
	case len(g.settings.AllowedSubjects) > 0 && strings.Count(presented, ".") == 2:
		return g.checkAccount(ctx, presented)
	case unreadable != nil:
		return contract.Refuse(http.StatusServiceUnavailable, "remesh cannot read its token file, or it is empty; check REMESH_TOKEN_FILE")
	}
	return errBadToken
}

func (g *Guard) checkAccount(ctx context.Context, token string) error {
	user, err := g.reviews.user(ctx, token)
	switch {
	case err != nil:
		return contract.Refuse(http.StatusServiceUnavailable, "the cluster could not check the token: %w", err)
	case user == "":
		return errBadToken
	case !slices.Contains(g.settings.AllowedSubjects, user):
		return contract.Refuse(http.StatusForbidden, "%q may not send events; add it to REMESH_ALLOWED_SUBJECTS", user)
	}
	return nil
}

// equal compares hashes, so that the time taken does not tell the token's length either.
func equal(a, b string) bool {
	x := sha256.Sum256([]byte(a))
	y := sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}

// Token returns the configured bearer token, if any. Its file is read each time, so a change counts at once.
func Token(s settings.Events) (string, error) {
	if s.TokenFile == "" {
		return s.Token, nil
	}
	token, err := cloudevent.ReadToken(s.TokenFile)
	if err != nil {
		return "", fmt.Errorf("REMESH_TOKEN_FILE: %w; name a readable file that holds the token", err)
	}
	return token, nil
}
