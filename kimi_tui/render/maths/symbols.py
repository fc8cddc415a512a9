"""The commands that stand for one symbol, word, space or accent."""

from typing import NamedTuple

from kimi_tui.render.maths.tree import Atom, Kind

# Each entry is a symbol and then its commands, with commas between.
_PLAIN = """
α,alpha β,beta γ,gamma δ,delta ϵ,epsilon ε,varepsilon ζ,zeta η,eta θ,theta ϑ,vartheta ι,iota
κ,kappa ϰ,varkappa λ,lambda μ,mu,upmu,textmu,micro ν,nu ξ,xi ο,omicron π,pi,uppi ϖ,varpi ρ,rho
ϱ,varrho σ,sigma ς,varsigma τ,tau υ,upsilon ϕ,phi φ,varphi χ,chi ψ,psi ω,omega ϝ,digamma
Γ,Gamma,varGamma Δ,Delta,varDelta Θ,Theta,varTheta Λ,Lambda,varLambda Ξ,Xi,varXi Π,Pi,varPi
Σ,Sigma,varSigma Υ,Upsilon Φ,Phi,varPhi Ψ,Psi,varPsi Ω,Omega,varOmega,ohm ℧,mho
∞,infty,infin ∂,partial ∇,nabla ∅,emptyset,varnothing,empty ℏ,hbar,hslash ℓ,ell ℘,wp ℵ,aleph
ℶ,beth ı,imath ȷ,jmath ∀,forall ∃,exists ∄,nexists ¬,neg,lnot ⊤,top,intercal ⊥,bot ∠,angle
∡,measuredangle △,triangle,bigtriangleup,vartriangle ▽,triangledown,bigtriangledown □,square,Box
■,blacksquare ∎,qed ◇,Diamond ◊,lozenge ★,bigstar ▲,blacktriangle ○,bigcirc ′,prime √,surd
°,degree,textdegree ℃,celsius ✓,checkmark †,dagger,dag ‡,ddagger,ddag ♠,spadesuit ♡,heartsuit
♢,diamondsuit ♣,clubsuit ♭,flat ♮,natural ♯,sharp ∁,complement Å,AA §,S £,pounds €,euro ¥,yen
¢,cent,textcent ©,copyright ‰,permil,textperthousand …,dots,ldots,dotsc,dotso,textellipsis
⋯,cdots,dotsb,dotsm,dotsi ⋮,vdots ⋱,ddots |,vert,textbar ‖,Vert,| \\,backslash,textbackslash
%,% $,$,textdollar #,# &,& _,_,textunderscore ℝ,R,reals ℕ,N ℤ,Z ℚ,Q ℂ,C,Complex
"""
_BINARY = """
+ − ±,pm ∓,mp ×,times ÷,div ·,cdot,cdotp,centerdot,textperiodcentered ⋅ *,ast ⋆,star ∘,circ
•,bullet ⊕,oplus ⊖,ominus ⊗,otimes ⊘,oslash ⊙,odot ∩,cap ∪,cup ⊎,uplus ⊓,sqcap ⊔,sqcup
∧,wedge,land ∨,vee,lor ⊻,veebar ∖,setminus,smallsetminus ⋄,diamond ≀,wr ⨿,amalg ⋉,ltimes
⋊,rtimes ⊞,boxplus ⊠,boxtimes ⊛,circledast ◁,triangleleft,lhd ▷,triangleright,rhd
"""
_RELATIONS = """
= : <,lt,textless >,gt,textgreater ≤,le,leq,leqslant,leqq ≥,ge,geq,geqslant,geqq ≠,ne,neq
≈,approx,thickapprox ≊,approxeq ≡,equiv ∼,sim,thicksim ∽,backsim ≃,simeq ≅,cong ≌,backcong
∝,propto,varpropto ≍,asymp ≐,doteq ≜,triangleq :=,coloneqq,coloneq =:,eqqcolon ≪,ll ≫,gg
⋘,lll ⋙,ggg ≲,lesssim ≳,gtrsim ≶,lessgtr ≷,gtrless ≺,prec ≻,succ ⪯,preceq ⪰,succeq
≼,preccurlyeq ≽,succcurlyeq ⊂,subset ⊃,supset ⊆,subseteq ⊇,supseteq ⊊,subsetneq,subsetneqq
⊋,supsetneq,supsetneqq ⊈,nsubseteq ⊉,nsupseteq ⊏,sqsubset ⊐,sqsupset ⊑,sqsubseteq ⊒,sqsupseteq
∈,in ∉,notin ∋,ni,owns ∣,mid ∤,nmid ∥,parallel ∦,nparallel ⊥,perp ⊢,vdash ⊣,dashv ⊨,models,vDash
⊩,Vdash ⊬,nvdash ⊭,nvDash ≮,nless ≯,ngtr ≰,nleq,nleqslant ≱,ngeq,ngeqslant ≁,nsim ≇,ncong
⊲,vartriangleleft ⊴,trianglelefteq,unlhd ⊵,trianglerighteq,unrhd ⋈,bowtie,Join ⌢,frown ⌣,smile
∴,therefore ∵,because →,to,rightarrow,longrightarrow,rarr ←,gets,leftarrow,longleftarrow,larr
↔,leftrightarrow,longleftrightarrow ⇒,Rightarrow,Longrightarrow,implies
⇐,Leftarrow,Longleftarrow,impliedby ⇔,Leftrightarrow,Longleftrightarrow,iff ↦,mapsto,longmapsto
↑,uparrow ↓,downarrow ↕,updownarrow ⇑,Uparrow ⇓,Downarrow ⇕,Updownarrow ↗,nearrow ↘,searrow
↙,swarrow ↖,nwarrow ↪,hookrightarrow ↩,hookleftarrow ↠,twoheadrightarrow ↣,rightarrowtail
⇌,rightleftharpoons ⇋,leftrightharpoons ⇀,rightharpoonup ↼,leftharpoonup ↾,restriction
⇄,rightleftarrows ⇆,leftrightarrows ⇉,rightrightarrows ⇝,leadsto,rightsquigarrow ↛,nrightarrow
↚,nleftarrow ⇏,nRightarrow ⇍,nLeftarrow ⇎,nLeftrightarrow ↷,curvearrowright ⟶ ⟹ ⟺ ⩽ ⩾
"""
_OPEN = "( [,lbrack {,{,lbrace ⟨,langle ⌊,lfloor ⌈,lceil ⟦,llbracket |,lvert ‖,lVert"
_CLOSE = ") ],rbrack },},rbrace ⟩,rangle ⌋,rfloor ⌉,rceil ⟧,rrbracket |,rvert ‖,rVert"
_SUMS = """
∑,sum ∏,prod ∐,coprod ⋃,bigcup ⋂,bigcap ⋁,bigvee ⋀,bigwedge ⨁,bigoplus ⨂,bigotimes ⨀,bigodot
⨆,bigsqcup ⨄,biguplus
"""
_INTEGRALS = "∫,int,intop ∬,iint ∭,iiint ∮,oint ∯,oiint"
_FUNCTIONS = """
sin cos tan cot sec csc arcsin arccos arctan arccot arcsec arccsc sinh cosh tanh coth sech csch
exp log ln lg arg deg dim hom ker sgn tr Tr rank diag lcm Re Im erf
"""
_FUNCTIONS_WITH_LIMITS = "lim liminf limsup max min sup inf det gcd Pr argmax argmin plim"


def _tables() -> tuple[dict[str, Atom], dict[str, Atom]]:
    commands = {"colon": Atom(":", Kind.PUNCTUATION), "bmod": Atom("mod", Kind.BINARY)}
    characters = {mark: Atom(mark, Kind.PUNCTUATION) for mark in ",;"}
    for entries, kind, limits in (
        (_OPEN, Kind.OPEN, False),
        (_CLOSE, Kind.CLOSE, False),
        (_PLAIN, Kind.PLAIN, False),
        (_BINARY, Kind.BINARY, False),
        (_RELATIONS, Kind.RELATION, False),
        (_SUMS, Kind.LARGE, True),
        (_INTEGRALS, Kind.LARGE, False),
    ):
        for entry in entries.split():
            symbol, *names = entry.split(",")
            characters[symbol] = Atom(symbol, kind, limits=limits)
            commands.update(dict.fromkeys(names, characters[symbol]))
    for names_text, limits in ((_FUNCTIONS, False), (_FUNCTIONS_WITH_LIMITS, True)):
        commands |= {name: Atom(name, Kind.FUNCTION, limits=limits) for name in names_text.split()}
    characters |= {"-": characters["−"], "/": Atom("/", Kind.TIGHT)}
    commands["mod"] = commands["bmod"]
    return commands, characters


COMMANDS, CHARACTERS = _tables()

SPACES = {
    **dict.fromkeys((",", "thinspace"), 0.17),
    **dict.fromkeys((":", ">", "medspace"), 0.22),
    **dict.fromkeys((";", "thickspace"), 0.28),
    **dict.fromkeys((" ", "\n", "\t", "space", "nobreakspace"), 0.33),
    "enspace": 0.5,
    "quad": 1.0,
    "hfill": 1.0,
    "qquad": 2.0,
}

# These change only size or fine spacing, which a terminal does not have.
_IGNORED = """
! / displaystyle textstyle scriptstyle scriptscriptstyle nonumber notag allowbreak nobreak strut
mathstrut relax negthinspace negmedspace negthickspace tiny scriptsize footnotesize small
normalsize large Large LARGE huge Huge
"""
IGNORED = frozenset(_IGNORED.split())

# A font that is not "normal" or "italic" is named as in Unicode's mathematical alphabets.
FONTS = {
    **dict.fromkeys(("mathrm", "mathup"), "normal"),
    **dict.fromkeys(("mathit", "mathnormal"), "italic"),
    **dict.fromkeys(("mathbf", "bold"), "bold"),
    **dict.fromkeys(("boldsymbol", "bm", "pmb"), "bold italic"),
    **dict.fromkeys(("mathbb", "Bbb", "mathbbm", "mathds"), "double-struck"),
    **dict.fromkeys(("mathcal", "mathscr"), "script"),
    "mathfrak": "fraktur",
    "mathsf": "sans-serif",
    "mathtt": "monospace",
}
FONT_SWITCHES = {
    "rm": "normal",
    "it": "italic",
    "bf": "bold",
    "cal": "script",
    "sf": "sans-serif",
    "tt": "monospace",
}
TEXT_FONTS = {
    **dict.fromkeys(("text", "textrm", "textnormal", "textup", "textsf", "textsc", "mbox"), ""),
    **dict.fromkeys(("textit", "emph"), "italic"),
    "textbf": "bold",
    "texttt": "monospace",
    "hbox": "",
}


class Mark(NamedTuple):
    combining: str  # goes on one letter
    spacing: str  # stands alone, over or under a row


MARKS = {
    "hat": Mark("\u0302", "^"),
    "tilde": Mark("\u0303", "~"),
    "bar": Mark("\u0304", "¯"),
    "breve": Mark("\u0306", "˘"),
    "dot": Mark("\u0307", "˙"),
    "ddot": Mark("\u0308", "¨"),
    "dddot": Mark("\u20db", "…"),
    "check": Mark("\u030c", "ˇ"),
    "acute": Mark("\u0301", "´"),
    "grave": Mark("\u0300", "`"),
    "mathring": Mark("\u030a", "˚"),
    "vec": Mark("\u20d7", "→"),
    "overleftarrow": Mark("\u20d6", "←"),
    "overleftrightarrow": Mark("\u20e1", "↔"),
    "arc": Mark("\u0311", "⌢"),
    "underline": Mark("\u0332", "_"),
    "cancel": Mark("\u0336", ""),
}
MARK_COMMANDS = {name: name for name in MARKS if name != "arc"} | {
    "widehat": "hat",
    "widetilde": "tilde",
    "widecheck": "check",
    "overline": "bar",
    "overrightarrow": "vec",
    **dict.fromkeys(("overparen", "wideparen", "overarc"), "arc"),
    **dict.fromkeys(("bcancel", "xcancel", "sout"), "cancel"),
}
