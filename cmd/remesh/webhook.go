package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/remesh-dev/remesh/internal/decision/settings"
	"github.com/remesh-dev/remesh/internal/entry/server"
	"github.com/remesh-dev/remesh/internal/entry/webhook"
	"github.com/remesh-dev/remesh/k8s"
)

const webhookAddress = ":8443"

func (a *app) webhookCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "webhook",
		Short: "Give new pods behind a gateway their readiness gate",
		Long: "Take admission reviews on POST /mutate, and add the gates of --readiness-gates to new pods that need them. " +
			"It listens on " + webhookAddress + " unless told otherwise, and also serves /healthz and /readyz.\n\n" +
			"A gate that no controller sets keeps a pod unready for ever.",
		Example: "  remesh webhook --tls-cert-file tls.crt --tls-key-file tls.key",
		Args:    noArgs,
		PreRunE: a.preRun,
		RunE:    a.webhook,
	}
}

func (a *app) webhook(cmd *cobra.Command, _ []string) error {
	s := a.settings
	if s.TLSCertFile == "" {
		return badInput(errors.New("the API server calls webhooks only over HTTPS; set REMESH_TLS_CERT_FILE and REMESH_TLS_KEY_FILE"))
	}
	// It needs no credentials: a review changes nothing but its own answer.
	listener, err := server.Listen(settings.Events{Listen: cmp.Or(s.Listen, webhookAddress), TLSCertFile: s.TLSCertFile, TLSKeyFile: s.TLSKeyFile, NoAuth: true})
	if err != nil {
		return badInput(err)
	}
	defer listener.Close()
	cluster, err := k8s.Connect(s.Kubeconfig, s.Context)
	if err != nil {
		return failure(err)
	}
	hook := webhook.New(a.log)
	go cluster.FollowRoutes(cmd.Context(), s.ReadinessGates, hook.Update)
	return failure(hook.Serve(cmd.Context(), listener))
}
