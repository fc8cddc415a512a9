"""What is likely to be a secret, by a file's name and by its text.

Text counts only if it has the key itself, so source code that talks about keys is not a secret.
"""

import base64
import fnmatch
import re
from collections.abc import Iterator
from pathlib import PurePath

from kimi_tui.core.text import redact

_FOLDERS = {".ssh", ".aws", ".azure", ".gnupg", ".kube", ".password-store", ".secrets", ".env"}
_IN_FOLDERS = {
    ".composer/auth.json",
    ".docker/config.json",
    ".git/config",  # the address of a remote may have a password in it
    ".m2/settings.xml",
    "containers/auth.json",
    "gh/hosts.yml",
}
_NAMES = """
    .env .env[._-]* *.env .envrc .flaskenv .dev.vars
    *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.keytab *.kdbx *.keychain *.keychain-db
    id_rsa* id_dsa* id_ecdsa* id_ed25519* ssh_host_*_key secring.*
    .netrc _netrc .authinfo .npmrc .pypirc .pgpass pgpass.conf .my.cnf .mylogin.cnf .htpasswd
    .git-credentials .vault-token .vault_pass* .s3cfg .boto .ossutilconfig rclone.conf
    .dockercfg .dockerconfigjson kubeconfig kubeconfig.y*ml *.kubeconfig
    credentials .credentials *credentials.json credentials.toml credentials.y*ml credentials.db
    credentials.tfrc.json client_secret*.json .secrets secrets.json secrets.toml secrets.y*ml
    *.tfvars *.tfvars.json *.tfstate *.tfstate.* .terraformrc terraform.rc
    .*_history .history .histfile .zhistory .rhistory fish_history consolehost_history.txt
"""
_SECRET_NAME = re.compile("|".join(map(fnmatch.translate, _NAMES.split())))
# Not secret by name, but their text is checked.
_TEMPLATES = (".example", ".sample", ".template", ".dist")

_KEY_HEADING = re.compile(r"BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)? ?-{4,5}|Private-Lines: \d+")
_KEY_LINE = re.compile(r"\n[A-Za-z0-9+/=]+$", re.M)
# After a dot or a slash, such a run is part of an address.
_KEY_BODY = re.compile(r"(?<![\w./])[A-Za-z0-9+/]{40,}", re.A)
_HEADING_REACH = 400  # characters; quotes, escapes and header lines may stand before the body
_ENCODED_HEADING = re.compile("LS0tLS1CRUdJTi[A-Za-z0-9+/]{46}")  # "-----BEGIN" in base64
_WEB_KEY = re.compile(r"""["']d\\?["']\s*:\s*\\?["'][\w-]{40}""")

# Each starts with fixed text, which makes a search of megabytes quick.
_TOKENS = [
    re.compile(pattern, re.A)
    for pattern in (
        r"A[KS]IA[A-Z0-9]{16}\b",  # AWS
        r"""aws_secret_access_key["']?\s*[=:]\s*["']?[A-Za-z0-9+/]{40}\b""",
        r"""AWS_SECRET_ACCESS_KEY["']?\s*[=:]\s*["']?[A-Za-z0-9+/]{40}\b""",
        r"AccountKey=[A-Za-z0-9+/]{60,}",  # Azure
        r"LTAI[A-Za-z0-9]{12,20}\b",  # Alibaba Cloud
        r"AKID[A-Za-z0-9]{32}\b",  # Tencent Cloud
        r"AIza[\w-]{35}",  # Google
        r"GOCSPX-[\w-]{28}",
        r"ya29\.[\w-]{40,}",
        r"gh[pousr]_[A-Za-z0-9]{30,}",  # GitHub
        r"github_pat_\w{40,}",
        r"glpat-[\w-]{20,}",  # GitLab
        r"xox[abeprs]-\d[\w-]{16,}",  # Slack
        r"hooks\.slack\.com/services/T\w+/B\w+/\w{20,}",
        r"sk-(?:(?:proj|ant|svcacct|admin)-[\w-]{32,}|(?:\w{2,8}-){0,2}[A-Za-z0-9]{24,})",  # models
        r"hf_[A-Za-z0-9]{34}\b",  # Hugging Face
        r"sk_live_[A-Za-z0-9]{20,}",  # Stripe
        r"rk_live_[A-Za-z0-9]{20,}",
        r"SG\.[\w-]{22}\.[\w-]{43}",  # SendGrid
        r"npm_[A-Za-z0-9]{36}\b",
        r"pypi-AgE[\w-]{50,}",
        r"dckr_pat_[\w-]{27}",  # Docker
        r"do[opr]_v1_[0-9a-f]{64}",  # DigitalOcean
        r"hvs\.[\w-]{60,}",  # Vault
        r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
        r"eyJ[\w-]{10,500}+\.eyJ[\w-]{10,4000}+\.[\w-]{40,}",  # a signed JSON web token
    )
]
_PLACEHOLDER = re.compile("x{8}|your", re.I)


def has_secret_name(path: str) -> bool:
    *folders, name = PurePath(path.lower()).parts or ("",)
    if not _FOLDERS.isdisjoint(folders):
        return True
    if folders and f"{folders[-1]}/{name}" in _IN_FOLDERS:
        return True
    return bool(_SECRET_NAME.match(name)) and not name.endswith(_TEMPLATES)


def holds_secret(text: str) -> bool:
    """Whether the text has a private key, a well-known kind of token or the user's API key."""
    return redact(text) != text or any(_private_keys(text)) or any(_tokens(text))


def _private_keys(text: str) -> Iterator[bool]:
    for heading in _KEY_HEADING.finditer(text):
        after = text[heading.end() : heading.end() + _HEADING_REACH].partition("END ")[0]
        yield bool(_KEY_LINE.match(after))
        # A long name in source code has no digit, and a checksum has one case.
        yield any(_looks_random(run) for run in _KEY_BODY.findall(after))
    for encoded in _ENCODED_HEADING.finditer(text):
        yield b"PRIVATE KEY" in base64.b64decode(encoded[0])
    yield "kty" in text and bool(_WEB_KEY.search(text))


def _looks_random(run: str) -> bool:
    return all(re.search(kind, run) for kind in ("[a-z]", "[A-Z]", "[0-9+/]|AAAA"))


def _tokens(text: str) -> Iterator[bool]:
    for pattern in _TOKENS:
        for token in pattern.finditer(text):
            before = text[max(0, token.start() - 2) : token.start()]
            # Chinese puts no space before a token, and in JSON it may follow "\n".
            is_inside_word = re.search(r"(?<!\\)[A-Za-z0-9]\Z", before)
            yield not is_inside_word and not _PLACEHOLDER.search(token[0])
