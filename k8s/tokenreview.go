package k8s

import (
	"context"
	"errors"
	"net/http"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
)

var tokenReviews = resource{"authentication.k8s.io", "v1", "tokenreviews"}

// ReviewToken returns the user whose token this is, or nothing if it is not valid for the audience.
// It does not retry: the sender is waiting, and is told to.
func (c *Client) ReviewToken(ctx context.Context, token, audience string) (string, error) {
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{audience}}}
	answer, err := send[authenticationv1.TokenReview](ctx, c.request(http.MethodPost, tokenReviews.in("")), review)
	if deniedByRBAC(err) {
		return "", errors.New("remesh may not create TokenReviews; grant that with deploy/components/token-review")
	}
	if err != nil {
		return "", c.explain(ctx, "review a token", err)
	}
	// An authenticator that knows nothing of audiences answers with the API server's own.
	if !answer.Status.Authenticated || !slices.Contains(answer.Status.Audiences, audience) {
		return "", nil
	}
	return answer.Status.User.Username, nil
}
