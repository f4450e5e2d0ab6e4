package auth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	jsoniter "github.com/json-iterator/go"
)

var jsonCodec = jsoniter.ConfigCompatibleWithStandardLibrary

// JWTConfig describes the assertion of the JWT-bearer grant (RFC 7523, section 2.1).
type JWTConfig struct {
	File string // It holds an assertion that is signed already. Otherwise, the fields below make one.

	Key                 string // It is a path or inline PEM.
	KeyPassword         Secret
	Claims              Claims
	TemplateFile        string
	Lifetime, NotBefore time.Duration
}

func (c *JWTConfig) isSet() bool { return c.File != "" || c.Key != "" }

// Claims is a JSON object: the claims of a JWT, or its header.
type Claims map[string]json.RawMessage

// ParseClaims reads a JSON object, or a list of name=value whose values are strings.
func ParseClaims(text string) (Claims, error) {
	claims := Claims{}
	if strings.HasPrefix(text, "{") {
		if jsonCodec.UnmarshalFromString(text, &claims) != nil {
			return nil, errors.New("it starts with { but is not a JSON object")
		}
		return claims, nil
	}
	for item := range strings.SplitSeq(text, ",") {
		name, value, ok := strings.Cut(item, "=")
		switch name = strings.TrimSpace(name); {
		case ok && name != "":
			claims.Set(name, strings.TrimSpace(value))
		case strings.TrimSpace(item) != "":
			return nil, errors.New("want a list of name=value, or a JSON object")
		}
	}
	return claims, nil
}

// Set gives a claim a string for its value, unless that is empty.
func (c Claims) Set(name, value string) {
	if value != "" {
		c[name], _ = jsonCodec.Marshal(value) // Every string can be encoded.
	}
}

func (c Claims) setTime(name string, t time.Time) { c[name] = strconv.AppendInt(nil, t.Unix(), 10) }

// String returns the JSON.
func (c Claims) String() string {
	text, _ := jsonCodec.MarshalToString(c) // Its values have been parsed or encoded already.
	return text
}

// assertion returns a JWT for the token endpoint. One that is signed here is new each time.
func (c *SASLConfig) assertion() (string, error) {
	if c.JWT.File != "" {
		return readToken("sasl_jwt_file", c.JWT.File)
	}
	key, method, err := c.JWT.signingKey()
	if err != nil {
		return "", err
	}
	template, err := c.JWT.readTemplate()
	if err != nil {
		return "", err
	}
	header, claims, now := Claims{}, Claims{}, time.Now()
	maps.Copy(header, template.Header)
	header.Set("alg", method.Alg())
	header.Set("typ", "JWT")
	claims.Set("iss", c.ClientID)
	claims.Set("sub", c.ClientID)
	claims.Set("aud", c.TokenURL)
	maps.Copy(claims, template.Payload)
	maps.Copy(claims, c.JWT.Claims)
	claims.Set("jti", rand.Text())
	claims.setTime("iat", now)
	claims.setTime("nbf", now.Add(-c.JWT.NotBefore))
	claims.setTime("exp", now.Add(c.JWT.Lifetime))

	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(header.String())) + "." + encode([]byte(claims.String()))
	signature, err := method.Sign(signed, key)
	if err != nil {
		return "", fmt.Errorf("sasl_jwt_key cannot sign: %w", err)
	}
	return signed + "." + encode(signature), nil
}

// jwtTemplate is the file that librdkafka and Java's client read.
type jwtTemplate struct{ Header, Payload Claims }

func (c *JWTConfig) readTemplate() (template jwtTemplate, err error) {
	if c.TemplateFile == "" {
		return template, nil
	}
	text, err := readCredential("sasl_jwt_template_file", c.TemplateFile)
	if err == nil && (jsonCodec.UnmarshalFromString(text, &template) != nil ||
		template.Header == nil && template.Payload == nil) {
		err = errors.New(`sasl_jwt_template_file: want JSON such as {"header": {"kid": "1"}, "payload": {"iss": "me"}}`)
	}
	return template, err
}

var ecdsaMethods = []*jwt.SigningMethodECDSA{jwt.SigningMethodES256, jwt.SigningMethodES384, jwt.SigningMethodES512}

// signingKey returns the key, and the algorithm that goes with its kind.
func (c *JWTConfig) signingKey() (crypto.PrivateKey, jwt.SigningMethod, error) {
	block, err := readPrivateKey("sasl_jwt_key", c.Key, c.KeyPassword)
	if err != nil {
		return nil, nil, err
	}
	// The block's name does not tell the encoding of a key that was encrypted. At most one of these fits.
	pkcs8Key, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
	rsaKey, _ := x509.ParsePKCS1PrivateKey(block.Bytes)
	ecKey, _ := x509.ParseECPrivateKey(block.Bytes)
	switch key := pkcs8Key.(type) {
	case ed25519.PrivateKey:
		return key, jwt.SigningMethodEdDSA, nil
	case *rsa.PrivateKey:
		rsaKey = key
	case *ecdsa.PrivateKey:
		ecKey = key
	}
	if rsaKey != nil {
		return rsaKey, jwt.SigningMethodRS256, nil
	}
	for _, method := range ecdsaMethods {
		if ecKey != nil && ecKey.Params().BitSize == method.CurveBits {
			return ecKey, method, nil
		}
	}
	return nil, nil, errors.New("sasl_jwt_key: want an RSA, P-256, P-384, P-521 or Ed25519 key")
}
