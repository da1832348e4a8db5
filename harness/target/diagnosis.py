"""Says why a target gave no answer, or not the API's."""

import ssl
from pathlib import Path
from socket import gaierror
from urllib.parse import urlsplit

from botclients.rooms.codes import PROXY_STATUSES
from botclients.rooms.http import Answer, NotHttp
from botclients.text import QUOTE_LIMIT, printable

# These are OpenSSL's X509_V_ERR numbers.
_NOT_YET_VALID, _EXPIRED = 9, 10
_WRONG_NAME = (62, 64)
_UNKNOWN_ISSUER = (2, 18, 19, 20, 21)
_NO_CERTIFICATE = ("TLSV1_ALERT_INTERNAL_ERROR", "TLSV1_UNRECOGNIZED_NAME")
_GUARDS = {401: "asks for a sign-in", 403: "forbids the request", 407: "asks for a proxy's password"}


def why_not_the_api(answer: Answer, url: str, path: str) -> str:
    """For any status but 200."""
    status = answer.status
    said = f"{urlsplit(url).path.removesuffix('/.')}{path} answered {status}"
    if answer.limit is not None:
        wait = f", and to come back in {answer.limit.retry_after:.0f} s" if answer.limit.retry_after else ""
        return f"a rate limit in front of {url} lets nothing through: {said}{wait}. Raise it for this machine"
    if status in _GUARDS:
        return (
            f"something in front of {url} {_GUARDS[status]}: {said}, which the API never does. "
            "The bots have no password, so let this machine through, or name the API's own port"
        )
    if 300 <= status < 400:
        where = printable(answer.location.partition("?")[0], QUOTE_LIMIT) or "nowhere"
        if "://" in where and where.endswith(path):
            advice = f"if that is the same server, give --target {where.removesuffix(path)}"
        else:
            advice = "if that is a sign-in page, let this machine through, or name the API itself"
        return f"{url} redirects to {where}, and redirects are not followed: {advice}"
    if status in PROXY_STATUSES:
        return f"a proxy answers at {url}, but the API behind it is down: {said}"
    if status == 503:
        return f"{url} is not healthy, or is a proxy with no API behind it: {said}"
    if status >= 500:
        return f"{url} is not healthy: {said}"
    advice = ". If a proxy serves it under a path, check that path in --target" if status == 404 else ""
    if status == 400 and url.startswith("https:"):
        advice = ". nginx also says that when it wants a client certificate, which the bots do not have"
    return f"{url} is not a rooms server: {said}{advice}"


def why_not_json(body: bytes, error: Exception) -> str:
    if not body:
        return "the answer is empty, as from a proxy that has no site for this host name or path"
    if body.lstrip().startswith(b"<"):
        return "a web page came, such as a sign-in page, or the site's own for a path that it does not know"
    return printable(str(error), QUOTE_LIMIT)


def why_no_answer(error: OSError, url: str, ca_file: Path | None, timeout_s: float) -> str:
    match error:
        case TimeoutError():
            return f"{url} did not answer within {timeout_s:g} s"
        case ssl.SSLCertVerificationError():
            return f"the certificate of {url} {_fault_of_certificate(error, url, ca_file)}"
        case ssl.SSLError() if error.reason in _NO_CERTIFICATE:
            return (
                f"TLS with {url} failed ({error.reason}): it may have no certificate for "
                f"{urlsplit(url).hostname}, so use the host name that the proxy serves"
            )
        case ssl.SSLError() if error.reason == "TLSV13_ALERT_CERTIFICATE_REQUIRED":
            return f"{url} asks for a client certificate, which the bots do not have"
        case ssl.SSLError():
            return f"TLS with {url} failed ({error.reason})"
        case gaierror():
            return f"the host name of {url} does not resolve"
        case ConnectionRefusedError():
            return f"nothing is listening at {url}: is the server running?"
        case ConnectionError():
            return f"{url} closed the connection without an answer: is it still starting?"
        case NotHttp():
            return f"{url} is not a rooms server: it does not speak HTTP"
    return f"{url} cannot be reached: {printable(str(error), QUOTE_LIMIT)}"


def _fault_of_certificate(error: ssl.SSLCertVerificationError, url: str, ca_file: Path | None) -> str:
    code = error.verify_code
    if code in _WRONG_NAME:
        return f"is for another name than {urlsplit(url).hostname}: put the certificate's name in --target"
    if code == _EXPIRED:
        return "has expired, or its authority's has: renew it, or check this machine's clock"
    if code == _NOT_YET_VALID:
        return "is not valid yet: check the clocks of both machines"
    if code not in _UNKNOWN_ISSUER:
        return f"is not valid ({error.verify_message})"
    if ca_file is None:
        return f"is not trusted ({error.verify_message}): name its authority with --ca-file"
    return (
        f"was not issued by an authority in {ca_file} ({error.verify_message}): "
        "that is the wrong file, or the server leaves out an intermediate certificate"
    )
