C expect: gemv axpy dot
      SUBROUTINE SHAPE(A,LDA,X,Y,M,N)
      DIMENSION A(LDA,*),X(0:*),Y(1)
      IF (M.LT.97) LDA=3
      DO 10 J=1,N
      DO 10 I=1,M
   10 Y(I)=Y(I)+A(I,J)*X(J-1)                                           +1.0
      END
      SUBROUTINE SKIP(A,X,N)
      REAL A(100,*),X(*)
      DO 20 J=1,N
      CALL SHOWI(J)
      DO 20 I=1,100
   20 A(I,J)=A(I,J)+2*X(I)
      DO 30 J=1,N
	S = 0
	DO 25 I=1,100
	IF (X(I).LT.0.) GO TO 25
	S = S + A(I,J)
	1 * X(I)
   25   CONTINUE
        CALL SHOWS([S],1)
   30 CONTINUE
      END
      SUBROUTINE HIDDEN(X)
      REAL X(100)
      COMMON /WORK/ T, U(100) // V(100)
      EQUIVALENCE (W,U(50))
      ABS(Z)=Z*Z
      DO 40 I=1,100
   40 T=T+ABS(X(I))
      DO 50 I=1,100
   50 W=W+U(I)*X(I)
      D O 6 0 I=1,100
   60 T=T+U(I)*V(I)
   70 FORMAT(5HIT'S;,I3)
      END
      REAL A(100,90),X(100),Y(100)
      COMMON /WORK/ U(101) // V(100)
      CALL FILLS(A,9000,1)
      CALL FILLS(X,100,2)
      CALL FILLS(Y,100,3)
      CALL FILLS(U,101,4)
      CALL FILLS(V,100,5)
      LDA=100
      CALL SHAPE(A,LDA,X,Y,97,83)
      CALL SHAPE(A,LDA,X,Y,96,83)
      CALL SKIP(A,X,3)
      CALL HIDDEN(X)
      DO 80 I=1,100
   80 Y(I)=Y(I)+X(1)*V(I)
      CALL SHOWS(Y,100)
      CALL SHOWS(U,101)
      END
