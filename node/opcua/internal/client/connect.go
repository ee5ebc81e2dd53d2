package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/gopcua/opcua/ua"
	"github.com/gopcua/opcua/uapolicy"
	"github.com/gopcua/opcua/uasc"
)

// login is one attempt to get a session.
type login struct {
	Options
	trust       trustStore
	endpoint    *ua.EndpointDescription
	tokenPolicy *ua.UserTokenPolicy
	application keyPair
	user        keyPair
}

// connect resumes the ticket's session, or else makes one.
func connect(ctx context.Context, o Options, ticket Ticket) (*Session, error) {
	l := &login{Options: o, trust: trustStore{o.StateDir}}
	endpoints, err := discover(ctx, o.URL)
	if err == nil {
		err = l.choose(endpoints)
	}
	if err == nil {
		err = l.prepare()
	}
	if err != nil {
		return nil, err
	}
	config := &uasc.Config{SecurityPolicyURI: l.endpoint.SecurityPolicyURI, SecurityMode: l.endpoint.SecurityMode, UserKey: l.user.key}
	if l.secure() {
		config.Certificate, config.LocalKey = l.application.certificate, l.application.key
		config.RemoteCertificate, config.Thumbprint = l.endpoint.ServerCertificate, uapolicy.Thumbprint(l.endpoint.ServerCertificate)
	}
	// The address that the server gives for itself is often a name that only it knows, so the user's is kept.
	s, err := open(ctx, o.URL, config)
	if err != nil {
		return nil, l.advise(err)
	}
	s.Endpoints, s.Endpoint = endpoints, l.endpoint
	if err := l.enter(ctx, s, ticket); err != nil {
		s.Drop(err)
		return nil, l.advise(err)
	}
	return s, nil
}

func discover(ctx context.Context, url string) ([]*ua.EndpointDescription, error) {
	s, err := open(ctx, url, &uasc.Config{SecurityPolicyURI: ua.SecurityPolicyURINone, SecurityMode: ua.MessageSecurityModeNone})
	if err != nil {
		return nil, err
	}
	defer s.Drop(nil)
	response, err := Call[*ua.GetEndpointsResponse](ctx, s, &ua.GetEndpointsRequest{EndpointURL: url})
	if err != nil {
		return nil, err
	}
	return response.Endpoints, nil
}

// Security names an endpoint's policy and mode as the properties secpol and secmode do.
func Security(e *ua.EndpointDescription) string {
	return strings.TrimPrefix(e.SecurityPolicyURI, ua.SecurityPolicyURIPrefix) + "/" + strings.TrimPrefix(e.SecurityMode.String(), "MessageSecurityMode")
}

// Offers lists the security of each endpoint.
func Offers(endpoints []*ua.EndpointDescription) string {
	var names []string
	for _, e := range endpoints {
		names = append(names, Security(e))
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

func (l *login) tokenType() (ua.UserTokenType, string) {
	switch {
	case l.User != "":
		return ua.UserTokenTypeUserName, "a user with a password"
	case l.UserKey.Certificate != "":
		return ua.UserTokenTypeCertificate, "a user with a certificate"
	}
	return ua.UserTokenTypeAnonymous, "an anonymous user; give a user and a password"
}

// choose picks an endpoint, and never a weaker one than was asked for.
func (l *login) choose(endpoints []*ua.EndpointDescription) error {
	kind, who := l.tokenType()
	fitting := slices.DeleteFunc(slices.Clone(endpoints), func(e *ua.EndpointDescription) bool {
		return !slices.Contains(uapolicy.SupportedPolicies(), e.SecurityPolicyURI) || l.Policy != "" && (e.SecurityPolicyURI != l.Policy || e.SecurityMode != l.Mode)
	})
	if len(fitting) == 0 {
		return fmt.Errorf("it does not offer this security; set secpol and secmode to one of %s", Offers(endpoints))
	}
	rank := func(e *ua.EndpointDescription) int {
		if kind == ua.UserTokenTypeAnonymous && e.SecurityMode == ua.MessageSecurityModeNone {
			return 1 << 16
		}
		return int(e.SecurityMode)<<8 | int(e.SecurityLevel)
	}
	slices.SortStableFunc(fitting, func(a, b *ua.EndpointDescription) int { return cmp.Compare(rank(b), rank(a)) })
	for _, l.endpoint = range fitting {
		for _, policy := range l.endpoint.UserIdentityTokens {
			usable := policy.SecurityPolicyURI == "" || slices.Contains(uapolicy.SupportedPolicies(), policy.SecurityPolicyURI)
			if policy.TokenType == kind && usable && (l.tokenPolicy == nil || !l.encryptsPassword()) {
				l.tokenPolicy = policy
			}
		}
		if l.tokenPolicy != nil {
			return nil
		}
	}
	return fmt.Errorf("it does not admit %s", who)
}

func (l *login) secure() bool { return l.endpoint.SecurityMode != ua.MessageSecurityModeNone }

func (l *login) encryptsPassword() bool {
	return l.User != "" && cmp.Or(l.tokenPolicy.SecurityPolicyURI, l.endpoint.SecurityPolicyURI) != ua.SecurityPolicyURINone
}

// needsTrust reports whether anything depends on the server's certificate.
func (l *login) needsTrust() bool { return l.secure() || l.encryptsPassword() }

func isOnThisMachine(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}

// prepare checks the server's certificate, and loads ours.
func (l *login) prepare() (err error) {
	switch {
	case l.needsTrust():
		err = l.trust.check(l.URL, l.endpoint.ServerCertificate, l.Fingerprint)
	case l.User != "" && (l.Fingerprint != "" || l.trust.knows(l.URL)):
		err = fmt.Errorf("it asks for the password in the clear, though it had a certificate; if that is right, delete %s and any fingerprint", l.trust.pinFile(l.URL))
	case l.User != "" && !l.PlainPassword && !isOnThisMachine(l.URL):
		err = errors.New("it asks for the password in the clear; set secmode to SignAndEncrypt, or allow that with plainPassword on the endpoint")
	}
	if err == nil && l.secure() {
		l.application, err = l.trust.identity(l.Application)
	}
	if err == nil && l.UserKey.Certificate != "" {
		l.user, err = l.UserKey.load()
	}
	return err
}

func (l *login) enter(ctx context.Context, s *Session, ticket Ticket) error {
	if token, err := ua.ParseNodeID(ticket.Token); err == nil && ticket.Token != "" {
		s.token = token
		if err := l.activate(ctx, s, ticket.Nonce); err == nil || s.Alive.Err() != nil {
			s.Resumed = err == nil
			return err
		}
	}
	nonce, err := l.create(ctx, s)
	if err != nil {
		return err
	}
	if l.needsTrust() {
		err = l.trust.pin(l.URL, l.endpoint.ServerCertificate)
	}
	if err == nil {
		err = l.activate(ctx, s, nonce)
	}
	if err != nil { // else each attempt would use up one of the server's sessions
		_, _ = Call[*ua.CloseSessionResponse](ctx, s, &ua.CloseSessionRequest{})
	}
	return err
}

func (l *login) create(ctx context.Context, s *Session) (serverNonce []byte, err error) {
	nonce := make([]byte, 32)
	_, _ = rand.Read(nonce) // it never fails
	s.token = nil
	response, err := Call[*ua.CreateSessionResponse](ctx, s, &ua.CreateSessionRequest{
		ClientDescription: &ua.ApplicationDescription{
			ApplicationURI: cmp.Or(l.application.uri, "urn:parqflow"), ProductURI: "urn:parqflow",
			ApplicationName: ua.NewLocalizedText("parqflow"), ApplicationType: ua.ApplicationTypeClient,
		},
		EndpointURL: l.URL, SessionName: "parqflow", ClientNonce: nonce, ClientCertificate: l.application.certificate,
		RequestedSessionTimeout: float64(SessionTimeout.Milliseconds()),
	})
	if err != nil {
		return nil, err
	}
	s.token = response.AuthenticationToken
	if err := s.channel.VerifySessionSignature(l.endpoint.ServerCertificate, nonce, response.ServerSignature.Signature); err != nil {
		return nil, fmt.Errorf("it does not hold the key of its certificate: %w", err)
	}
	return response.ServerNonce, nil
}

func (l *login) activate(ctx context.Context, s *Session, nonce []byte) (err error) {
	// The library appends to the certificate, so it must have no room to spare.
	server := slices.Clip(l.endpoint.ServerCertificate)
	ours, users := &ua.SignatureData{}, &ua.SignatureData{}
	ours.Signature, ours.Algorithm, err = s.channel.NewSessionSignature(server, nonce)
	if err != nil {
		return err
	}
	var identity any = &ua.AnonymousIdentityToken{PolicyID: l.tokenPolicy.PolicyID}
	switch l.tokenPolicy.TokenType {
	case ua.UserTokenTypeUserName:
		token := &ua.UserNameIdentityToken{PolicyID: l.tokenPolicy.PolicyID, UserName: l.User}
		token.Password, token.EncryptionAlgorithm, err = s.channel.EncryptUserPassword(l.tokenPolicy.SecurityPolicyURI, l.Password, server, nonce)
		identity = token
	case ua.UserTokenTypeCertificate:
		users.Signature, users.Algorithm, err = s.channel.NewUserTokenSignature(l.tokenPolicy.SecurityPolicyURI, server, nonce)
		identity = &ua.X509IdentityToken{PolicyID: l.tokenPolicy.PolicyID, CertificateData: l.user.certificate}
	}
	if err != nil {
		return err
	}
	response, err := Call[*ua.ActivateSessionResponse](ctx, s, &ua.ActivateSessionRequest{
		ClientSignature: ours, UserIdentityToken: ua.NewExtensionObject(identity), UserTokenSignature: users,
	})
	if err == nil {
		s.Ticket = Ticket{s.token.String(), response.ServerNonce}
	}
	return err
}

func refusesUser(err error) bool {
	return IsAny(err, ua.StatusBadUserAccessDenied, ua.StatusBadIdentityTokenRejected, ua.StatusBadIdentityTokenInvalid)
}

// advise says what to do about a failure to log in.
func (l *login) advise(err error) error {
	switch {
	case refusesUser(err):
		return fmt.Errorf("it refuses the user (%w); check the user and the password or certificate", err)
	case l.secure() && !errors.Is(err, context.Canceled) && !IsAny(err, ua.StatusBadTooManySessions):
		return fmt.Errorf("no secure session (%w); have the server trust %s", err, l.application.file)
	}
	return err
}
