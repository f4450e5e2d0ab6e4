package kerberos

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/types"
)

// principal is a name in a realm.
type principal struct {
	name  types.PrincipalName
	realm string
}

func parsePrincipal(text string) principal {
	name, realm := types.ParseSPNString(text)
	return principal{name, realm}
}

func ticketGranter(realm string) types.PrincipalName {
	return types.PrincipalName{NameType: nametype.KRB_NT_SRV_INST, NameString: []string{"krbtgt", realm}}
}

func (p principal) String() string { return p.name.PrincipalNameString() + "@" + p.realm }

// identity is who logs in, and the password or the keys that prove it.
type identity struct {
	principal
	password   string
	keys       map[int32]types.EncryptionKey // These are the keytab's newest, by encryption type.
	keyVersion uint32
	digest     [sha256.Size]byte // It changes when the principal or its secret does.
}

func newIdentity(cfg config, name string, secret Secret) (*identity, error) {
	id := &identity{principal: parsePrincipal(name), password: secret.Password}
	id.realm = cmp.Or(id.realm, cfg.libdefault("default_realm"))
	if secret.Password == "" {
		if err := id.takeKeys(secret.Keytab, name); err != nil {
			return nil, fmt.Errorf("sasl_kerberos_keytab: %w", err)
		}
	}
	if id.realm == "" {
		return nil, errors.New("sasl_kerberos_principal: it has no @REALM, and krb5.conf has no default_realm." +
			cfg.missingFiles())
	}
	id.digest = sha256.Sum256(slices.Concat([]byte(id.String()), []byte(secret.Password), secret.Keytab))
	return id, nil
}

// takeKeys finds the principal in a keytab. A name that is empty, or has no realm, will do if only one fits.
func (id *identity) takeKeys(file []byte, name string) error {
	var table keytab.Keytab
	if safely(func() error { return table.Unmarshal(file) }) != nil { // Its error would quote the keys.
		return errors.New("the file is not a keytab, or is damaged. A keytab is binary: decode it if it is base64")
	}
	var held []string
	for _, entry := range table.Entries {
		held = append(held, entry.Principal.String())
	}
	held = slices.Compact(slices.Sorted(slices.Values(held)))
	fitting := slices.DeleteFunc(slices.Clone(held), func(p string) bool {
		return name != "" && !strings.HasPrefix(p, name+"@")
	})
	switch list := strings.Join(held, ", "); {
	case len(held) == 0:
		return errors.New("it holds no keys")
	case slices.Contains(held, id.String()):
	case len(fitting) == 1:
		id.principal = parsePrincipal(fitting[0])
	case len(fitting) > 1:
		return fmt.Errorf("it holds several principals; set sasl_kerberos_principal to one of %.300q", list)
	default:
		return fmt.Errorf("it has no key for %.100q, only for %.300q; correct sasl_kerberos_principal, "+
			"in which case counts", strings.TrimSuffix(id.String(), "@"), list)
	}
	for _, entry := range table.Entries {
		if entry.Principal.String() != id.String() || entry.KVNO < id.keyVersion {
			continue
		}
		if entry.KVNO > id.keyVersion || id.keys == nil {
			id.keyVersion, id.keys = entry.KVNO, map[int32]types.EncryptionKey{}
		}
		id.keys[entry.Key.KeyType] = entry.Key
	}
	if !slices.ContainsFunc(supportedTypes, id.has) {
		return fmt.Errorf("it has no AES or RC4 key for %.100q; export the keytab again with AES", id)
	}
	return nil
}

// has reports whether it can make a key of an encryption type.
func (id *identity) has(keyType int32) bool {
	_, inKeytab := id.keys[keyType]
	return inKeytab || id.password != ""
}

// maxIterations bounds the work that a KDC may ask for to derive a key. The usual counts are 4,096 and 32,768.
const maxIterations = 1 << 20

// key returns the long-term key that a KDC has described.
func (id *identity) key(wanted types.ETypeInfo2Entry) (types.EncryptionKey, error) {
	if id.password == "" {
		return id.keys[wanted.EType], nil
	}
	cipher, err := crypto.GetEtype(wanted.EType)
	if err != nil {
		return types.EncryptionKey{}, err
	}
	parameters := cipher.GetDefaultStringToKeyParams()
	if len(wanted.S2KParams) == 4 {
		if count := binary.BigEndian.Uint32(wanted.S2KParams); count == 0 || count > maxIterations {
			return types.EncryptionKey{}, fmt.Errorf("it asks for over %d iterations of the password", maxIterations)
		}
		parameters = hex.EncodeToString(wanted.S2KParams)
	}
	value, err := cipher.StringToKey(id.password, cmp.Or(wanted.Salt, id.name.GetSalt(id.realm)), parameters)
	return types.EncryptionKey{KeyType: wanted.EType, KeyValue: value}, err
}
